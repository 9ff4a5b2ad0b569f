#version 450
// A plain derivative may be fine or coarse.
layout(location = 0) in vec2 place;
layout(location = 0) out vec2 slope;

void main() {
    slope = vec2(dFdx(place.x * place.y), dFdy(place.x * place.y));
}
