// OpenGL's loose uniforms and a rectangle texture, lowered for Vulkan.
#version 330 core
uniform sampler2DRect scene;
uniform vec3 tint;
uniform bool blurred;

out vec4 colour;

void main() {
    colour = texture(scene, gl_FragCoord.xy);
    if (blurred) {
        for (int tap = 1; tap < 4; tap++)
            colour += texture(scene, gl_FragCoord.xy + vec2(tap, 0));
        colour *= 0.25;
    }
    colour.rgb *= tint;
}
