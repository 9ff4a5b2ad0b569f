#version 330 core
struct Light { vec3 position; bool on; float weights[2]; };
uniform vec4 tint = vec4(1, 2, 3, 4);
uniform bvec2 axes;
uniform mat3 frames[2];
uniform Light lights[2];
uniform sampler2DRect plain;
uniform sampler2DRectShadow shadow;
uniform sampler2D other;
uniform Block { vec4 bias; };
layout(pixel_center_integer) in vec4 gl_FragCoord;
out vec4 colour;

vec4 fetch(sampler2DRect image, vec2 at) { return texture(image, at) + texelFetch(image, textureSize(image) - 1); }

void main() {
    Light light = lights[1];
    colour = fetch(plain, gl_FragCoord.xy) * tint + bias + texture(other, vec2(gl_FragCoord.x));
    colour += textureProj(plain, tint) + textureProj(plain, tint.xyz) + textureGrad(plain, tint.xy, bias.xy, bias.zw);
    colour.a += texture(shadow, tint.xyz) + textureProj(shadow, tint);
    if (any(axes) && axes.y && light.on)
        colour.rgb = frames[1] * light.position * lights[0].weights[1];
}
