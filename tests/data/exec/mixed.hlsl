cbuffer Given : register(b0) { float start; uint count; float factor; };
RWStructuredBuffer<float> results : register(u0);

[numthreads(1, 1, 1)]
void main() {
    float value = start * 3;
    for (uint i = 0; i < count; i++) value = value * factor + 1;
    results[0] = value;
}
