cbuffer Material : register(b2) { float4 tint; };
float4 tinted(float4 colour) { return colour * tint; }
