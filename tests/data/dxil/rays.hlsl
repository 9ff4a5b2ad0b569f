// dxc -T lib_6_5
struct Payload { float value; };
RaytracingAccelerationStructure scene : register(t0);
RWStructuredBuffer<float> results[2][3] : register(u0);
Texture2D<float> unbound, other;

[shader("callable")]
void Double(inout Payload payload) { payload.value *= unbound[uint2(0, 0)] + other[uint2(0, 0)]; }

[shader("anyhit")]
void First(inout Payload payload, BuiltInTriangleIntersectionAttributes hit)
{
    payload.value = hit.barycentrics.y + WorldToObject3x4()[1][3] + GeometryIndex() + WaveGetLaneIndex();
    if (HitKind() == HIT_KIND_TRIANGLE_FRONT_FACE)
        AcceptHitAndEndSearch();
}

[shader("raygeneration")]
void Query()
{
    uint id = DispatchRaysIndex().x;
    RayDesc ray = { 0.xxx, 0, 1.xxx, 9 };
    RayQuery<RAY_FLAG_SKIP_TRIANGLES> queries[2];
    queries[0].TraceRayInline(scene, RAY_FLAG_NONE, 1, ray);
    queries[1].TraceRayInline(scene, RAY_FLAG_CULL_OPAQUE, 2, ray);
    while (queries[id & 1].Proceed())
        if (queries[id & 1].CandidateProceduralPrimitiveNonOpaque())
            queries[id & 1].CommitProceduralPrimitiveHit(queries[id & 1].CandidateInstanceID());
    Payload payload = { queries[0].CommittedObjectToWorld3x4()[2][1] };
    CallShader(0, payload);
    results[1][NonUniformResourceIndex(id % 3)][0] = payload.value;
}
