/* A stand-in for libnvidia-ml.so.1 that answers from a text file, read at each nvmlInit.
 *
 * Each line is KEY=VALUE, where a GPU's keys start with its index: "0.memory=81559 0".
 * A missing key is "not supported". A value is text, numbers between spaces, "!N" to return
 * error N, "hang" or "crash". "A|B" answers A once and B from then on.
 */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OK, INVALID_ARGUMENT = 2, NOT_SUPPORTED, NOT_FOUND = 6, INSUFFICIENT_SIZE, DRIVER_NOT_LOADED = 9, BAD_VERSION = 25 };
enum { MAX_ENTRIES = 4096, MAX_NUMBERS = 64, MIG_STRIDE = 256 };

/* A handle is a GPU's index plus one, and for a MIG device also its slot plus one, times MIG_STRIDE. */
typedef uintptr_t handle;
typedef unsigned long long u64;
typedef struct { int count; long long at[MAX_NUMBERS]; } numbers;

static char file[1 << 18];
static struct { char *key, *value; } entries[MAX_ENTRIES];
static int entry_count;

#define TRY(call) do { int failure = (call); if (failure) return failure; } while (0)

/* Not strtoll, which a new glibc maps to a symbol that an old one lacks. */
static void parse(const char *text, numbers *out) {
    memset(out, 0, sizeof *out);
    while (*text && out->count < MAX_NUMBERS) {
        int negative = *text == '-';
        long long value = 0;
        for (text += negative; *text >= '0' && *text <= '9'; text++) value = value * 10 + (*text - '0');
        out->at[out->count++] = negative ? -value : value;
        if (*text) text++;
    }
}

static int lookup(handle gpu, const char *name, int suffix, const char **answer) {
    char key[96];
    int length = gpu ? snprintf(key, sizeof key, "%d.", (int)(gpu % MIG_STRIDE) - 1) : 0;
    snprintf(key + length, sizeof key - length, suffix < 0 ? "%s" : "%s.%d", name, suffix);
    for (int i = 0; i < entry_count; i++) {
        if (strcmp(entries[i].key, key)) continue;
        char *value = entries[i].value, *next = strchr(value, '|');
        if (next) { *next = 0; entries[i].value = next + 1; }
        if (!strcmp(value, "hang")) for (;;) pause();
        if (!strcmp(value, "crash")) raise(SIGKILL);
        if (*value == '!') { numbers code; parse(value + 1, &code); return (int)code.at[0]; }
        *answer = value;
        return OK;
    }
    return NOT_SUPPORTED;
}

static int get(handle gpu, const char *name, int suffix, numbers *out) {
    const char *value;
    TRY(lookup(gpu, name, suffix, &value));
    parse(value, out);
    return OK;
}

static int get_text(handle gpu, const char *name, int suffix, char *out, unsigned size) {
    const char *value;
    TRY(lookup(gpu, name, suffix, &value));
    return (unsigned)snprintf(out, size, "%s", value) < size ? OK : INSUFFICIENT_SIZE;
}

/* Fills count adjacent 32-bit fields. */
static int get_words(handle gpu, const char *name, int suffix, unsigned *out, int count) {
    numbers n;
    TRY(get(gpu, name, suffix, &n));
    for (int i = 0; i < count; i++) out[i] = (unsigned)n.at[i];
    return OK;
}

/* NVML's versioned structs start with their size and, in the top byte, their version. */
static int check_version(const void *structure, unsigned size, unsigned version) {
    return *(const unsigned *)structure == (size | version << 24) ? OK : BAD_VERSION;
}

int nvmlInitWithFlags(unsigned flags) {
    const char *path = getenv("NVML_STANDIN");
    FILE *source = fopen(path ? path : "/etc/gpu-standin/nvml.conf", "r");
    if (!source) return DRIVER_NOT_LOADED;
    file[fread(file, 1, sizeof file - 1, source)] = 0;
    fclose(source);
    entry_count = 0;
    for (char *line = strtok(file, "\n"); line && entry_count < MAX_ENTRIES; line = strtok(NULL, "\n")) {
        char *equals = strchr(line, '=');
        if (!equals) continue;
        *equals = 0;
        entries[entry_count].key = line;
        entries[entry_count++].value = equals + 1;
    }
    return get_words(0, "init", -1, &flags, 0);
}

int nvmlInit_v2(void) { return nvmlInitWithFlags(0); }
int nvmlShutdown(void) { return OK; }
const char *nvmlErrorString(int code) { (void)code; return "Unlisted error"; }
int nvmlSystemGetDriverVersion(char *out, unsigned size) { return get_text(0, "driver", -1, out, size); }
int nvmlSystemGetCudaDriverVersion(unsigned *out) { return get_words(0, "cuda", -1, out, 1); }
int nvmlDeviceGetCount_v2(unsigned *out) { return get_words(0, "count", -1, out, 1); }

int nvmlDeviceGetHandleByIndex_v2(unsigned index, handle *out) {
    *out = index + 1;
    int result = get_words(*out, "handle", -1, NULL, 0);
    return result == NOT_SUPPORTED ? INVALID_ARGUMENT : result;
}

#define TEXT(call, key) \
    int nvmlDeviceGet##call(handle gpu, char *out, unsigned size) { return get_text(gpu, key, -1, out, size); }
#define WORD(call, key) \
    int nvmlDeviceGet##call(handle gpu, unsigned *out) { return get_words(gpu, key, -1, out, 1); }
#define WORD_OF(call, key) \
    int nvmlDeviceGet##call(handle gpu, int which, unsigned *out) { return get_words(gpu, key, which, out, 1); }
#define PAIR(call, key) \
    int nvmlDeviceGet##call(handle gpu, unsigned *first, unsigned *second) { \
        unsigned both[2]; \
        TRY(get_words(gpu, key, -1, both, 2)); \
        *first = both[0], *second = both[1]; \
        return OK; \
    }
#define VERSIONED(call, key, count) \
    int nvmlDeviceGet##call(handle gpu, unsigned *out) { \
        TRY(check_version(out, 4 + 4 * count, 1)); \
        return get_words(gpu, key, -1, out + 1, count); \
    }

TEXT(UUID, "uuid")
TEXT(Serial, "serial")
TEXT(VbiosVersion, "vbios")
WORD(MinorNumber, "minor")
WORD(VirtualizationMode, "virtualization")
WORD(CurrPcieLinkWidth, "pcie_width")
WORD(MaxPcieLinkWidth, "pcie_max_width")
WORD(CurrPcieLinkGeneration, "pcie_current_generation")
WORD(MaxPcieLinkGeneration, "pcie_generation")
WORD(PcieReplayCounter, "pcie_replays")
WORD(EnforcedPowerLimit, "power_limit")
WORD(PowerManagementDefaultLimit, "default_power_limit")
WORD(PersistenceMode, "persistence")
WORD(ComputeMode, "compute_mode")
WORD(MaxMigDeviceCount, "mig_slots")
WORD(RetiredPagesPendingStatus, "retirement_pending")
WORD_OF(Temperature, "temperature")
WORD_OF(TemperatureThreshold, "temperature_limit")
PAIR(EccMode, "ecc_mode")
PAIR(MigMode, "mig_mode")
PAIR(CudaComputeCapability, "compute_capability")
VERSIONED(MarginTemperature, "temperature_margin", 1)
VERSIONED(RepairStatus, "repair_pending", 2)
VERSIONED(UnrepairableMemoryFlag_v1, "unrepairable", 1)

int nvmlDeviceGetIndex(handle gpu, unsigned *out) { *out = gpu - 1; return OK; }
int nvmlDeviceValidateInforom(handle gpu) { return get_words(gpu, "inforom", -1, NULL, 0); }

int nvmlDeviceGetName(handle gpu, char *out, unsigned size) {
    int slot = (int)(gpu / MIG_STRIDE) - 1;
    return get_text(gpu, slot < 0 ? "name" : "mig", slot, out, size);
}

int nvmlDeviceGetMigDeviceHandleByIndex(handle gpu, unsigned slot, handle *out) {
    int result = get_words(gpu, "mig", slot, NULL, 0);
    *out = gpu + (slot + 1) * MIG_STRIDE;
    return result == NOT_SUPPORTED ? NOT_FOUND : result;
}

typedef struct { char legacy_id[16]; unsigned domain, bus, device, id, subsystem; char bus_id[32]; } pci_info;

int nvmlDeviceGetPciInfo_v3(handle gpu, pci_info *out) {
    unsigned pci[4];
    TRY(get_words(gpu, "pci", -1, pci, 4));
    *out = (pci_info){.domain = pci[0], .bus = pci[1], .device = pci[2], .id = pci[3]};
    snprintf(out->bus_id, sizeof out->bus_id, "%08X:%02X:%02X.0", pci[0], pci[1], pci[2]);
    return OK;
}

typedef struct { u64 total, free, used; } memory_v1;
typedef struct { unsigned version; u64 total, reserved, free, used; } memory_v2;

int nvmlDeviceGetMemoryInfo_v2(handle gpu, memory_v2 *out) {
    numbers mib;
    TRY(check_version(out, sizeof *out, 2));
    TRY(get(gpu, "memory", -1, &mib));
    out->total = mib.at[0] << 20, out->reserved = mib.at[1] << 20, out->used = mib.at[2] << 20;
    out->free = out->total - out->reserved - out->used;
    return OK;
}

int nvmlDeviceGetMemoryInfo(handle gpu, memory_v1 *out) {
    memory_v2 full = {.version = sizeof full | 2 << 24};
    TRY(nvmlDeviceGetMemoryInfo_v2(gpu, &full));
    *out = (memory_v1){full.total, full.free, full.used + full.reserved};
    return OK;
}

/* The numbers are corrected and uncorrected errors since the last reset, then the same for the GPU's life. */
int nvmlDeviceGetTotalEccErrors(handle gpu, int uncorrected, int lifetime, u64 *out) {
    numbers n;
    TRY(get(gpu, "ecc_errors", -1, &n));
    *out = n.at[2 * lifetime + uncorrected];
    return OK;
}

typedef struct { unsigned version; u64 counters[11]; unsigned exceeded; } sram_status;

int nvmlDeviceGetSramEccErrorStatus(handle gpu, sram_status *out) {
    TRY(check_version(out, sizeof *out, 1));
    return get_words(gpu, "sram_exceeded", -1, &out->exceeded, 1);
}

int nvmlDeviceGetRemappedRows(handle gpu, unsigned *corrected, unsigned *uncorrected, unsigned *pending, unsigned *failed) {
    unsigned rows[4];
    TRY(get_words(gpu, "remapped_rows", -1, rows, 4));
    *corrected = rows[0], *uncorrected = rows[1], *pending = rows[2], *failed = rows[3];
    return OK;
}

int nvmlDeviceGetRetiredPages(handle gpu, int cause, unsigned *count, u64 *addresses) {
    unsigned room = *count;
    TRY(get_words(gpu, "retired_pages", cause, count, 1));
    if (*count > room) return INSUFFICIENT_SIZE;
    for (unsigned i = 0; i < *count; i++) addresses[i] = 4096 * (i + 1);
    return OK;
}

typedef struct { unsigned id, scope; long long timestamp, latency; unsigned type, result; u64 value; } field;

/* "field.N" is one 32-bit value. "link_field.N" has a 64-bit counter for each NVLink, which the scope picks. */
int nvmlDeviceGetFieldValues(handle gpu, int count, field *fields) {
    for (field *f = fields; f < fields + count; f++) {
        unsigned value = 0;
        numbers links;
        f->result = get_words(gpu, "field", f->id, &value, 1);
        f->type = 1, f->value = value;
        if (f->result != NOT_SUPPORTED || (f->result = get(gpu, "link_field", f->id, &links))) continue;
        if (f->scope < (unsigned)links.count) f->type = 3, f->value = links.at[f->scope];
        else f->result = INVALID_ARGUMENT;
    }
    return OK;
}

int nvmlDeviceGetNvLinkState(handle gpu, unsigned link, unsigned *out) {
    numbers links;
    if (link >= 18) return INVALID_ARGUMENT;
    TRY(get(gpu, "nvlinks", -1, &links));
    if ((int)link >= links.count) return NOT_SUPPORTED;
    *out = links.at[link];
    return OK;
}

int nvmlDeviceGetNvLinkRemoteDeviceType(handle gpu, unsigned link, unsigned *out) {
    unsigned is_up;
    TRY(nvmlDeviceGetNvLinkState(gpu, link, &is_up));
    return is_up ? get_words(gpu, "nvlink_remote", -1, out, 1) : NOT_SUPPORTED;
}

int nvmlDeviceGetP2PStatus(handle gpu, handle other, int capability, unsigned *out) {
    (void)other;
    return get_words(gpu, "p2p", capability, out, 1);
}

/* "domain" is the clique, then the 16 bytes of the cluster's UUID. Without it they are 0, as on a lone baseboard. */
static void get_domain(handle gpu, unsigned *clique, unsigned char *cluster) {
    unsigned domain[17] = {0};
    get_words(gpu, "domain", -1, domain, 17);
    *clique = domain[0];
    for (int i = 0; i < 16; i++) cluster[i] = domain[i + 1];
}

typedef struct {
    unsigned version;
    unsigned char cluster[16];
    unsigned status, clique;
    unsigned char state;
    unsigned health_mask;
    unsigned char health_summary;
} fabric_v3;

int nvmlDeviceGetGpuFabricInfoV(handle gpu, fabric_v3 *out) {
    unsigned fabric[4];
    int missing = get_words(gpu, "versioned_fabric", -1, NULL, 0);
    if (missing != NOT_SUPPORTED) return missing;
    int is_v3 = !check_version(out, sizeof *out, 3);
    if (!is_v3) TRY(check_version(out, sizeof *out - 4, 2));
    TRY(get_words(gpu, "fabric", -1, fabric, 4));
    out->state = fabric[0], out->status = fabric[1], out->health_mask = fabric[2];
    if (is_v3) out->health_summary = fabric[3];
    get_domain(gpu, &out->clique, out->cluster);
    return OK;
}

typedef struct { unsigned char cluster[16]; unsigned status, clique; unsigned char state; } fabric_v1;

int nvmlDeviceGetGpuFabricInfo(handle gpu, fabric_v1 *out) {
    unsigned fabric[2];
    TRY(get_words(gpu, "fabric", -1, fabric, 2));
    out->state = fabric[0], out->status = fabric[1];
    get_domain(gpu, &out->clique, out->cluster);
    return OK;
}

#define REASONS(call, key) \
    int nvmlDeviceGet##call(handle gpu, u64 *out) { \
        numbers n; \
        TRY(get(gpu, key, -1, &n)); \
        *out = n.at[0]; \
        return OK; \
    }

REASONS(CurrentClocksEventReasons, "clock_events")
REASONS(CurrentClocksThrottleReasons, "throttle_reasons")

typedef struct { unsigned pid; u64 memory; unsigned gpu_instance, compute_instance; } process;

static int get_processes(handle gpu, const char *key, unsigned *count, process *out) {
    numbers pids;
    unsigned room = *count;
    TRY(get(gpu, key, -1, &pids));
    *count = pids.count;
    if (*count > room) return INSUFFICIENT_SIZE;
    for (int i = 0; i < pids.count; i++) out[i] = (process){.pid = pids.at[i], .memory = 1 << 30};
    return OK;
}

int nvmlDeviceGetComputeRunningProcesses_v3(handle gpu, unsigned *count, process *out) {
    return get_processes(gpu, "compute_pids", count, out);
}

int nvmlDeviceGetGraphicsRunningProcesses_v3(handle gpu, unsigned *count, process *out) {
    return get_processes(gpu, "graphics_pids", count, out);
}
