__kernel void berth_check(__global uint *values) {
    uint i = get_global_id(0);
    values[i] = 3 * values[i] + i;
}
