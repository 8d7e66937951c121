#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer data { uint values[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    values[i] = 3 * values[i] + i;
}
