#version 450
#extension GL_ARB_gpu_shader_int64 : require
// What TGSI has no opcode for. Every result is a float. Compile with glslangValidator -V.
layout(local_size_x = 8) in;
layout(binding = 0) buffer In { vec4 data[]; };
layout(binding = 1) buffer Out { vec4 results[]; };
#define PUT(x) results[at++] = vec4(x)
void main() {
    uint id = gl_LocalInvocationIndex, at = id * 64u;
    vec4 x = data[id], y = data[id + 8u], small = x / 4.5;
    ivec4 i = ivec4(x * 100.0), j = ivec4(y * 3.0) | 1, e;
    uvec4 u = uvec4(i), carry, low;
    PUT(asin(small)); PUT(acos(small)); PUT(atan(x)); PUT(atan(x, y)); PUT(tan(small));
    PUT(sinh(x)); PUT(cosh(x)); PUT(tanh(x)); PUT(asinh(x)); PUT(acosh(abs(x) + 1.0)); PUT(atanh(small));
    PUT(exp(x)); PUT(log(abs(x) + 0.5)); PUT(pow(abs(x) + 0.5, y)); PUT(radians(x) + degrees(y));
    PUT(mod(x, abs(y) + 0.75)); PUT(step(x, y) + smoothstep(-1.0, 2.0, x)); PUT(mix(x, y, small));
    PUT(clamp(x, 0.0, 1.0) + clamp(y, -1.0, 2.0) * sign(x));
    PUT(normalize(x) * length(y) + distance(x, y));
    results[at++] = vec4(cross(x.xyz, y.xyz), dot(x.xy, y.zw));
    PUT(reflect(x, normalize(y)) + faceforward(x, y, small)); PUT(refract(normalize(x), normalize(y), 1.3));
    vec4 whole, part = modf(x, whole);
    PUT(part * 10.0 + whole); PUT(frexp(x, e)); PUT(e); PUT(ldexp(x, j));
    PUT(unpackUnorm4x8(packUnorm4x8(small))); PUT(unpackSnorm4x8(packSnorm4x8(x)));
    results[at++] = vec4(unpackUnorm2x16(packUnorm2x16(small.xy)), unpackSnorm2x16(packSnorm2x16(small.zw)));
    PUT(unpackHalf2x16(packHalf2x16(floor(x.xy * 8.0))).xyyx);
    PUT(i / j); PUT(i % j); PUT(clamp(i, -50, 70) - j); PUT(uaddCarry(u, u.yzwx, carry) >> 12); PUT(carry);
    PUT(usubBorrow(u, u.yzwx, carry) >> 12); PUT(carry); umulExtended(u, u.wxyz, carry, low); PUT((carry ^ low) & 4095u);
    PUT(vec4(lessThanEqual(i, j)) + 2.0 * vec4(greaterThan(u, u.yzwx)) + 4.0 * vec4(greaterThan(x, y)) + 8.0 * float(any(isinf(x)) != all(lessThan(x, y))));
    mat4 m = mat4(x, y, x.yzwx, y.wzyx) + mat4(12.0);
    mat3x2 n = outerProduct(x.xy, y.xyz);
    PUT(m * x); PUT(x * m); PUT((m * transpose(m))[2]); PUT(inverse(m) * y * 10.0); PUT((n * x.xyz).xyxy * (n * 2.0)[2].y);
    results[at++] = vec4(determinant(m) / 1e3, determinant(mat3(m)), determinant(mat2(m)), inverse(mat3(m))[2].x + inverse(mat2(m))[0].y);
    dvec4 d = dvec4(x) / 3.0lf, f = dvec4(y);
    PUT(d * f - abs(d)); PUT(dot(d, f) + length(d.xyz)); PUT(mix(d, f, lessThan(d, f))); PUT(frexp(d, e)); PUT(e);
    PUT(mod(d, abs(f) + 0.75lf) + clamp(d, 0.0lf, 1.0lf) + ldexp(d, j)); PUT(ivec4(d * 9.0lf)); PUT((dmat2(d) * f.xy).xyxy);
    i64vec4 l = i64vec4(i) * 0x100000001l;
    PUT(ivec4(l >> 28)); PUT(ivec4((~l & (l << (j & 7))) - 5l) & 4095); PUT(greaterThan(l, l.yzwx)); PUT(l / i64vec4(j));
}
