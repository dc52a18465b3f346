// An NVRTC of the version MAJOR, which knows the architectures from OLDEST on and compiles nothing.
int nvrtcVersion(int *major, int *minor) {
    *major = MAJOR;
    *minor = 0;
    return 0;
}

int nvrtcGetNumSupportedArchs(int *count) {
    *count = 2;
    return 0;
}

int nvrtcGetSupportedArchs(int *architectures) {
    architectures[0] = OLDEST;
    architectures[1] = 90;
    return 0;
}

#define FAILS(name) int nvrtc##name() { return 1; }
FAILS(CreateProgram) FAILS(CompileProgram) FAILS(DestroyProgram) FAILS(GetErrorString)
FAILS(AddNameExpression) FAILS(GetLoweredName) FAILS(GetProgramLog) FAILS(GetProgramLogSize)
FAILS(GetCUBIN) FAILS(GetCUBINSize) FAILS(GetPTX) FAILS(GetPTXSize)
