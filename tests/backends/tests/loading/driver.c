// A CUDA driver that starts with the code INIT, and has one GPU of ARCHITECTURE, such as 90. The test
// appends its other functions.
int cuInit(unsigned flags) { return INIT; }

int cuDriverGetVersion(int *version) {
    *version = VERSION;
    return 0;
}

int cuGetErrorName(int code, const char **name) {
    *name = code == 100 ? "CUDA_ERROR_NO_DEVICE" : 0;
    return *name ? 0 : 1;
}

int cuDeviceGetCount(int *count) {
    *count = 1;
    return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    *value = attribute == 75 ? ARCHITECTURE / 10 : attribute == 76 ? ARCHITECTURE % 10 : 32;
    return 0;
}
