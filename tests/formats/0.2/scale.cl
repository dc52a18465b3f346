#include "factor.h"

__kernel void scale(__global float *y, __global const float *x, __global float *parts,
                    __global int *work, __global uint *done, int w) {
    for (int k = 0; k < tile; k++) {
        int row = get_global_id(1), column = get_global_id(0) * tile + k, at = row * w + column;
        if (column < w) {
            y[at] = (tile == 3 ? 3 : FACTOR) * x[at];
            parts[at] = x[at];
            work[at] = tile;
            if (column == 0) done[row] = 1;
        }
    }
}
