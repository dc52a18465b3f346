/* Stands in for NVIDIA's management library, with one GPU that no real one resembles.
 *
 * Its state is one line in the file that STAND_IN_GPU names, so that all processes share it. The GPU
 * draws a tenth of its core's clock in watts. With STAND_IN_HAS_TWO, another is counted beside it. */

#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <time.h>

enum { OK = 0, INVALID = 2, NO_PERMISSION = 4 };
enum { GRAPHICS = 0, MEMORY = 2 };
enum { CORE_CLOCK, MEMORY_CLOCK, MILLIWATTS, LOCKED_CORE, LOCKED_MEMORY, MAY_SET, FIELDS };
enum { USUAL_CORE = 333, USUAL_MEMORY = 77 };

/* Gives a field, and first sets it unless `value` is negative. */
static unsigned field(int which, int value) {
    unsigned state[FIELDS];
    FILE *file = fopen(getenv("STAND_IN_GPU"), "r+");
    flock(fileno(file), LOCK_EX);
    for (int i = 0; i < FIELDS; i++)
        if (fscanf(file, "%u", &state[i]) != 1) abort();
    if (value >= 0) {
        state[which] = value;
        rewind(file);
        for (int i = 0; i < FIELDS; i++) fprintf(file, "%8u", state[i]);
    }
    fclose(file);
    return state[which];
}

static unsigned get(int which) { return field(which, -1); }

static int set(int which, unsigned value) {
    if (!get(MAY_SET)) return NO_PERMISSION;
    field(which, value);
    return OK;
}

static unsigned now(int clock) {
    int is_core = clock == GRAPHICS;
    unsigned locked = get(is_core ? LOCKED_CORE : LOCKED_MEMORY);
    return locked ? locked : get(is_core ? CORE_CLOCK : MEMORY_CLOCK);
}

static int give(unsigned *to, unsigned value) { return *to = value, OK; }

int nvmlInit_v2(void) { return OK; }
int nvmlShutdown(void) { return OK; }
int nvmlDeviceGetCount_v2(unsigned *count) { return give(count, getenv("STAND_IN_HAS_TWO") ? 2 : 1); }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **gpu) { return *gpu = gpu, index ? INVALID : OK; }
int nvmlDeviceGetTemperature(void *gpu, int sensor, unsigned *degrees) { return give(degrees, 41); }
int nvmlDeviceGetClockInfo(void *gpu, int clock, unsigned *mhz) { return give(mhz, now(clock)); }
int nvmlDeviceGetPowerManagementLimit(void *gpu, unsigned *limit) { return give(limit, get(MILLIWATTS)); }
int nvmlDeviceSetPowerManagementLimit(void *gpu, unsigned limit) { return set(MILLIWATTS, limit); }
int nvmlDeviceSetGpuLockedClocks(void *gpu, unsigned least, unsigned most) { return set(LOCKED_CORE, most); }
int nvmlDeviceResetGpuLockedClocks(void *gpu) { return set(LOCKED_CORE, 0); }
int nvmlDeviceSetMemoryLockedClocks(void *gpu, unsigned least, unsigned most) { return set(LOCKED_MEMORY, most); }
int nvmlDeviceResetMemoryLockedClocks(void *gpu) { return set(LOCKED_MEMORY, 0); }

int nvmlDeviceGetApplicationsClock(void *gpu, int clock, unsigned *mhz) {
    return give(mhz, get(clock == GRAPHICS ? CORE_CLOCK : MEMORY_CLOCK));
}

int nvmlDeviceGetDefaultApplicationsClock(void *gpu, int clock, unsigned *mhz) {
    return give(mhz, clock == GRAPHICS ? USUAL_CORE : USUAL_MEMORY);
}

int nvmlDeviceSetApplicationsClocks(void *gpu, unsigned memory, unsigned core) {
    return core % 111 ? INVALID : set(MEMORY_CLOCK, memory) | set(CORE_CLOCK, core);
}

int nvmlDeviceResetApplicationsClocks(void *gpu) {
    return nvmlDeviceSetApplicationsClocks(gpu, USUAL_MEMORY, USUAL_CORE);
}

int nvmlDeviceGetTotalEnergyConsumption(void *gpu, unsigned long long *millijoules) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    *millijoules = (time.tv_sec * 1e3 + time.tv_nsec / 1e6) * now(GRAPHICS) / 10;
    return OK;
}

int nvmlDeviceGetPowerManagementLimitConstraints(void *gpu, unsigned *least, unsigned *most) {
    return give(least, 3000) | give(most, 17000);
}

int nvmlDeviceGetSupportedMemoryClocks(void *gpu, unsigned *count, unsigned *clocks) {
    return give(count, 1) | give(clocks, USUAL_MEMORY);
}

int nvmlDeviceGetSupportedGraphicsClocks(void *gpu, unsigned memory, unsigned *count, unsigned *clocks) {
    for (int i = 0; i < 3; i++) clocks[i] = 333 - 111 * i;
    return give(count, 3);
}
