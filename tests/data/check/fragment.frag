#version 450
// Each macro NAME chooses a hazard, and NAME_fine a near miss. `build` compiles them.
#extension GL_EXT_demote_to_helper_invocation : require
#extension GL_EXT_nonuniform_qualifier : require

layout(binding = 0) uniform sampler2D image;
layout(binding = 1) uniform texture2D images[];
layout(binding = 2) uniform sampler linear;
layout(push_constant) uniform Settings { float threshold; };
layout(location = 0) in vec2 uv;
layout(location = 1) flat in int material;
layout(location = 0) out vec4 colour;

void clip(float alpha) {
    if (alpha < threshold) discard;
}

vec4 lookup(vec2 at) {
    return texture(image, at);
}

void main() {
    float weights[4] = float[](uv.x, uv.y, threshold, 1);
    colour = vec4(0);
#if defined(kill)
    clip(uv.x);
    colour = lookup(uv);
#elif defined(kill_fine)
    if (threshold > 1) discard;
    if (uv.y < threshold) demote;
    colour = lookup(uv);
    clip(colour.a);
#elif defined(lost)
    colour = texture(sampler2D(images[nonuniformEXT(material)], linear), uv);
#elif defined(lost_fine)
    colour = texture(nonuniformEXT(sampler2D(images[material], linear)), uv);
#elif defined(one_too_many)
    for (int i = 0; i <= 4; i++) colour.x += weights[i];
#elif defined(one_too_many_fine)
    for (int i = 0; i < 4; i++) colour.x += weights[i];
    for (int i = 0; i <= 4; i++) if (i != 4) colour.y += weights[i];
#elif defined(component)
    vec4 value;
    value.xyz = uv.xyx;
    colour = value.wzyx * 2;
#elif defined(component_fine)
    vec4 value;
    value.xyz = uv.xyx;
    colour = (value * 2).zyxx;
#elif defined(sum)
    float total;
    for (int i = 0; i < 4; i++) total += weights[i];
    colour.x = total;
#elif defined(sum_fine)
    float last;
    for (int i = 0; i < 4; i++) last = weights[i];
    colour.x = last;
#endif
}
