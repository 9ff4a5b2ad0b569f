// A sample in divergent flow, a NaN, and a value that some pixels leave undefined.
// glslangValidator -V hazard.frag -o hazard.spv
#version 450
layout(binding = 0) uniform sampler2D picture;
layout(location = 0) out vec4 colour;

void main() {
    colour = vec4(0);
    if (gl_FragCoord.x > 1) {
        colour = texture(picture, gl_FragCoord.xy);
    }
    float zero = gl_FragCoord.x - gl_FragCoord.x;
    colour.r = zero * (1 / zero);
    colour.g = float(1 << (int(gl_FragCoord.y) + 40));
}
