// dxc -T cs_6_0
cbuffer Constants : register(b0) { min16float scale; min16int below; min16uint above; };
RWStructuredBuffer<min16float> floats : register(u0);
RWStructuredBuffer<min16int> integers : register(u1);
RWBuffer<min16int> typed : register(u2);

[numthreads(1, 1, 1)]
void main()
{
    floats[1] = floats[0] * scale + min16float(0.25);
    integers[1] = integers[0] + below;
    typed[0] = below >> 1;
    typed[1] = min16int(above >> 1);
}
