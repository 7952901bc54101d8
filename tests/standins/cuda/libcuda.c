/* Device memory is host memory, and the one kernel, out[i] = i * i, runs on the CPU. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SUCCESS = 0, OUT_OF_MEMORY = 2, NO_DEVICE = 100 };

int cuDeviceGetCount(int *count) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    *count = visible && *visible;
    for (; visible && *visible; visible++)
        *count += *visible == ',';
    return SUCCESS;
}

int cuInit(unsigned flags) {
    int count;
    cuDeviceGetCount(&count);
    return count ? SUCCESS : NO_DEVICE;
}

int cuGetErrorName(int code, const char **name) {
    *name = code == NO_DEVICE ? "CUDA_ERROR_NO_DEVICE" : "CUDA_ERROR_UNKNOWN";
    return SUCCESS;
}

int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return SUCCESS; }
int cuCtxCreate_v2(void **context, unsigned flags, int device) { return SUCCESS; }
int cuCtxDestroy_v2(void *context) { return SUCCESS; }
int cuCtxSynchronize(void) { return SUCCESS; }
int cuModuleLoadData(void **module, const void *image) { return SUCCESS; }
int cuModuleGetFunction(void **function, void *module, const char *name) { return SUCCESS; }
int cuMemAlloc_v2(void **memory, size_t size) { return (*memory = malloc(size)) ? SUCCESS : OUT_OF_MEMORY; }
int cuMemcpyDtoH_v2(void *to, const void *from, size_t size) { memcpy(to, from, size); return SUCCESS; }

int cuLaunchKernel(void *function, unsigned blocks, unsigned grid_y, unsigned grid_z, unsigned threads,
                   unsigned block_y, unsigned block_z, unsigned shared, void *stream, void **arguments, void **extra) {
    uint32_t *out = *(uint32_t **)arguments[0];
    for (uint32_t i = 0; i < blocks * threads; i++)
        out[i] = i * i;
    const char *fault = getenv("CUDA_STANDIN_FAULT");
    if (access(fault ? fault : "/etc/gpu-standin/wrong_results", F_OK) == 0)
        out[7] ^= 1;
    return SUCCESS;
}
