// A library that only links HIP, as a framework's extension module does.
int hipFree(void* memory);

int StartRuntime(void) { return hipFree(0); }
