/* A libcuda.so.1 that does nothing, so that all the time of a call is the runtime's own. */

#include <stddef.h>

#define IDLE(name) int name(void) { return 0; }
#define GIVES(name, type, value) int name(type *out) { *out = value; return 0; }

IDLE(cuInit) IDLE(cuDeviceGetName) IDLE(cuCtxPushCurrent_v2) IDLE(cuCtxPopCurrent_v2) IDLE(cuMemFree_v2)
IDLE(cuMemcpyDtoDAsync_v2) IDLE(cuMemcpy2DAsync_v2) IDLE(cuMemsetD8Async) IDLE(cuStreamCreate)
IDLE(cuEventCreate) IDLE(cuEventRecord) IDLE(cuEventElapsedTime) IDLE(cuEventDestroy_v2)
IDLE(cuMemcpyHtoDAsync_v2) IDLE(cuMemcpyDtoHAsync_v2) IDLE(cuLaunchKernel) IDLE(cuStreamSynchronize)

GIVES(cuDriverGetVersion, int, 13000) GIVES(cuDeviceGetCount, int, 1) GIVES(cuDeviceGet, int, 0)
GIVES(cuDevicePrimaryCtxRetain, size_t, 1) GIVES(cuMemAlloc_v2, size_t, 256)
GIVES(cuModuleLoadData, size_t, 1) GIVES(cuModuleGetFunction, size_t, 1)

int cuMemAllocHost_v2(void) { return 2; }

/* An H100's. */
int cuDeviceGetAttribute(int *value, int attribute) {
    static const int values[] = {
        [5] = 2147483647, [6] = 65535, [7] = 65535, [8] = 49152, [11] = 2147483647, [16] = 132, [75] = 9, [76] = 0,
    };
    *value = values[attribute];
    return 0;
}
