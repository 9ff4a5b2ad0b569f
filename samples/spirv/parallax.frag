// A loop over gradient samples, with local variables that become phis and a specialisation constant.
#version 450
layout(constant_id = 0) const int LAYERS = 8;

layout(set = 0, binding = 0) uniform sampler2D heights;
layout(set = 0, binding = 1) uniform texture2D albedo;
layout(set = 0, binding = 2) uniform sampler linear;
layout(set = 1, binding = 0) uniform Material { vec4 tint; float depth; } material;

layout(location = 0) in vec2 uv;
layout(location = 1) in vec3 view;
layout(location = 0) out vec4 colour;

void main() {
    vec2 at = uv;
    vec2 dx = dFdx(uv), dy = dFdy(uv);
    vec2 stride = view.xy * material.depth / float(LAYERS);
    for (int layer = 0; layer < LAYERS; layer++) {
        if (textureGrad(heights, at, dx, dy).r <= float(layer) / float(LAYERS))
            break;
        at.x -= stride.x;
        at.y -= stride.y;
    }
    colour = texture(sampler2D(albedo, linear), at, -0.5) * material.tint;
}
