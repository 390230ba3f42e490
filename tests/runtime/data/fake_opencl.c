// Stands between a program and the system's OpenCL, and makes its device seem to be a poorer one.
//
// FAKE_THREADS, FAKE_LOCAL_BYTES, FAKE_MEMORY_BYTES and FAKE_TYPE replace what the device says. FAKE_WITHOUT hides an
// extension. FAKE_OPTIONS are added to each build, and FAKE_PRELUDE goes before each source.
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REAL(name) ((__typeof__(&name))dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #name))

static const char* setting(const char* name) { return getenv(name) ? getenv(name) : ""; }

int clGetDeviceInfo(void* device, unsigned query, size_t size, void* value, size_t* written) {
    static const struct { unsigned query; const char* name; } numbers[] = {
        {0x1000, "FAKE_TYPE"}, {0x1004, "FAKE_THREADS"}, {0x101F, "FAKE_MEMORY_BYTES"}, {0x1023, "FAKE_LOCAL_BYTES"},
    };
    const int status = REAL(clGetDeviceInfo)(device, query, size, value, written);
    if (status != 0 || !value) return status;
    for (int at = 0; at < 4; ++at) {
        if (query == numbers[at].query && getenv(numbers[at].name)) *(uint64_t*)value = atoll(getenv(numbers[at].name));
    }
    char* hidden = query == 0x1030 && getenv("FAKE_WITHOUT") ? strstr(value, getenv("FAKE_WITHOUT")) : NULL;
    if (hidden) memset(hidden, ' ', strlen(getenv("FAKE_WITHOUT")));
    return status;
}

void* clCreateProgramWithSource(void* context, unsigned count, const char** sources, const size_t* lengths, int* status) {
    const char* both[] = {setting("FAKE_PRELUDE"), "\n", sources[0]};
    const size_t sizes[] = {strlen(both[0]), 1, lengths ? lengths[0] : 0};
    return count == 1 ? REAL(clCreateProgramWithSource)(context, 3, both, sizes, status) : NULL;
}

int clBuildProgram(void* program, unsigned count, void* devices, const char* options, void* notify, void* data) {
    char all[512];
    snprintf(all, sizeof all, "%s %s", options, setting("FAKE_OPTIONS"));
    return REAL(clBuildProgram)(program, count, devices, all, notify, data);
}

// A launch must keep to the faked limit too.
int clEnqueueNDRangeKernel(void* queue, void* kernel, unsigned axes, const size_t* offsets, const size_t* global,
                           const size_t* local, unsigned waits, const void* list, void* event) {
    if (getenv("FAKE_THREADS") && local[0] * local[1] * local[2] > (size_t)atoll(getenv("FAKE_THREADS"))) return -54;
    return REAL(clEnqueueNDRangeKernel)(queue, kernel, axes, offsets, global, local, waits, list, event);
}
