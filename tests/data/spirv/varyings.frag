#version 450
layout(location = 0) in vec2 uv;
layout(location = 1) in Block { flat ivec2 pair; flat mat2 frame; } block;
layout(location = 0, index = 0) out vec4 first;
layout(location = 0, index = 1) out vec4 second;

void main() {
    first = vec4(block.frame * interpolateAtOffset(uv, vec2(0.25)), dFdxFine(uv.x), dFdyFine(uv.y));
    if (gl_FragCoord.x > 3.0)
        discard;
    second.xy = vec2(block.pair);
    gl_FragDepth = gl_FragCoord.z;
}
