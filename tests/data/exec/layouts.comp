#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_nonuniform_qualifier : require
layout(local_size_x = 1) in;
layout(constant_id = 3) const int COUNT = 1;
layout(buffer_reference) buffer Node;
layout(buffer_reference) buffer Node { Node next; float value; };
layout(push_constant) uniform Push { Node head; uint which; };
layout(binding = 0) buffer Results { vec4 results[]; };
layout(binding = 1, std140) uniform Given { layout(row_major) mat2x3 rows; mat2 columns; float spaced[2]; };
layout(binding = 2) buffer Many { float numbers[]; } many[];

float halve(inout float number) {
    if (number < 0) return 0;
    number /= 2;
    return number + 1;
}

void main() {
    results[0] = vec4(rows * vec2(1, 10), rows[which][2]);
    results[1] = vec4(inverse(columns)[0], determinant(columns), spaced[which]);
    results[2] = vec4(head.value, head.next.value, many[which * 1000].numbers.length(), COUNT * 2);
    float number = spaced[1];
    results[3] = vec4(halve(number), number, vec2(1, 2) * columns);
    int exponent;
    float whole;
    results[4] = vec4(frexp(spaced[1], exponent), exponent, modf(-spaced[0], whole), ldexp(whole, 3));
    results[5] = vec4(cross(rows[0], rows[1]), distance(columns[0], vec2(4, 6)));
    results[6] = unpackUnorm4x8(packUnorm4x8(vec4(-1, 0, 1, 2) * number)) + unpackHalf2x16(packHalf2x16(columns[1])).xyxy;
    results[7] = vec4(reflect(columns[0], vec2(0, 1)), refract(vec2(0, -float(which)), vec2(0, 1), 0.5));
}
