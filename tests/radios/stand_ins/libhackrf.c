/* A HackRF One. It starts with no gain, and hears nothing until it is given some. */
#include <pthread.h>

#include "air.h"

struct transfer { void *device; uint8_t *buffer; int buffer_length, valid_length; void *rx_context, *tx_context; };
struct device_list { char **serials; int *board_ids, *indices; int count; void **usb_devices; int usb_count; };
enum { INVALID_PARAMETER = -2, STOPPED = -1003 };

static struct device_list one_device = {.count = 1};
static int (*receiver)(struct transfer *);
static pthread_t thread;
static unsigned amp, lna, vga;

void *hackrf_device_list(void) { return &one_device; }
int hackrf_device_list_open(void *list, int index, void **device) { return *device = &thread, 0; }
int hackrf_open_by_serial(const char *serial, void **device) { return *device = &thread, 0; }
const char *hackrf_board_id_name(int id) { return "Stand-in HackRF"; }
const char *hackrf_error_name(int error) { return "refused"; }
int hackrf_version_string_read(void *device, char *text, uint8_t size) { return strcpy(text, "0"), 0; }
int hackrf_board_partid_serialno_read(void *device, void *ids) { return memset(ids, 0x42, 24), 0; }
int hackrf_set_sample_rate(void *device, double rate) { return sample_rate = rate, 0; }
int hackrf_set_freq(void *device, uint64_t hertz) { return tune(hertz), 0; }
int hackrf_is_streaming(void *device) { return streaming ? 1 : STOPPED; }

static int set_stage(unsigned *stage, unsigned value, unsigned step, unsigned most) {
    if (value > most) return INVALID_PARAMETER;
    *stage = value - value % step;
    gain_db = amp + lna + vga;
    REPORT("gain %g dB\n", gain_db);
    return 0;
}

int hackrf_set_amp_enable(void *device, uint8_t on) { return set_stage(&amp, 14 * on, 14, 14); }
int hackrf_set_lna_gain(void *device, uint32_t value) { return set_stage(&lna, value, 8, 40); }
int hackrf_set_vga_gain(void *device, uint32_t value) { return set_stage(&vga, value, 2, 62); }

static void deliver(uint8_t *bytes, uint32_t size, void *context) {
    receiver(&(struct transfer){&thread, bytes, size, size, context});
}

static void *receive(void *context) { return stream(0, TRANSFER_BYTES, deliver, context), NULL; }

int hackrf_start_rx(void *device, int (*callback)(struct transfer *), void *context) {
    receiver = callback, streaming = 1;
    return pthread_create(&thread, NULL, receive, context);
}

int hackrf_stop_rx(void *device) {
    if (!streaming) return 0;
    streaming = 0;
    return pthread_join(thread, NULL);
}

#define IGNORED(name) int hackrf_##name() { return 0; }
IGNORED(init) IGNORED(exit) IGNORED(close) IGNORED(device_list_free) IGNORED(board_id_read) IGNORED(si5351c_read)
IGNORED(compute_baseband_filter_bw) IGNORED(compute_baseband_filter_bw_round_down_lt) IGNORED(set_antenna_enable)
IGNORED(set_baseband_filter_bandwidth) IGNORED(set_txvga_gain) IGNORED(start_tx) IGNORED(stop_tx)
