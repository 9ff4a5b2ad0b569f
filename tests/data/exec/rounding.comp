#version 460
layout(local_size_x = 1) in;
layout(binding = 0) buffer Numbers { float a, b, c, tiny, results[5]; };

void main() {
    results[0] = a * b + c;
    results[1] = fma(a, b, c);
    precise float kept = a * b + c;
    results[2] = kept;
    results[3] = sin(a);
    results[4] = tiny * 2;
}
