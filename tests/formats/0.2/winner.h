/* The winners of a Wavelaunch search. */
#pragma once

/* "scale" on "Sample GPU": 125.0 ms */
/* Verified: argument 4 against the answer; argument 0 against the default configuration; the sum of argument 2 against the default configuration; argument 1 unchanged. Not verified: argument 3. The largest difference is 0. */
#define block_size_x 8
#define tile 4
