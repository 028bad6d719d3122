/* An RTL-SDR with an R820T. With AIR_OPEN_FAULT set, opening it writes that text and fails. */
#include <errno.h>

#include "air.h"

static const int STEPS[] = {0,   9,   14,  27,  37,  77,  87,  125, 144, 157, 166, 197, 207, 229, 254,
                            280, 297, 328, 338, 364, 372, 386, 402, 421, 434, 439, 445, 480, 496};
enum { STEP_COUNT = sizeof STEPS / sizeof *STEPS, R820T = 5, FIXED_GAIN_DB = 25 };
static uint32_t frequency;
static int correction, step;

uint32_t rtlsdr_get_device_count(void) { return 1; }
const char *rtlsdr_get_device_name(uint32_t index) { return "Stand-in RTL2832U"; }
int rtlsdr_get_index_by_serial(const char *serial) { return strcmp(serial, "00000042") ? -3 : 0; }
int rtlsdr_get_tuner_type(void *device) { return R820T; }
uint32_t rtlsdr_get_center_freq(void *device) { return frequency; }
uint32_t rtlsdr_get_sample_rate(void *device) { return sample_rate; }
int rtlsdr_get_freq_correction(void *device) { return correction; }
int rtlsdr_get_tuner_gain(void *device) { return STEPS[step]; }

int rtlsdr_get_device_usb_strings(uint32_t index, char *maker, char *product, char *serial) {
    strcpy(maker, "Nobody"), strcpy(product, "Stand-in"), strcpy(serial, "00000042");
    return 0;
}

int rtlsdr_open(void **device, uint32_t index) {
    const char *fault = getenv("AIR_OPEN_FAULT");
    if (fault) fprintf(stderr, "%s\n", fault);
    *device = fault ? NULL : &frequency;
    return fault ? -3 : 0;
}

int rtlsdr_get_tuner_gains(void *device, int *gains) {
    if (gains) memcpy(gains, STEPS, sizeof STEPS);
    return STEP_COUNT;
}

int rtlsdr_set_tuner_gain_mode(void *device, int manual) {
    gain_db = manual ? FIXED_GAIN_DB : GOOD_GAIN_DB;
    return 0;
}

int rtlsdr_set_tuner_gain(void *device, int tenths) {
    for (step = 0; step < STEP_COUNT - 1 && STEPS[step] < tenths;) step++;
    gain_db = FIXED_GAIN_DB + STEPS[step] / 10.0;
    REPORT("gain %g dB\n", STEPS[step] / 10.0);
    return 0;
}

int rtlsdr_set_center_freq(void *device, uint32_t hertz) {
    frequency = hertz;
    tune(hertz / (1 + correction * 1e-6));
    return 0;
}

int rtlsdr_set_freq_correction(void *device, int ppm) {
    if (ppm == correction) return -2;
    correction = ppm;
    return rtlsdr_set_center_freq(device, frequency);
}

int rtlsdr_set_sample_rate(void *device, uint32_t rate) {
    if (rate <= 225000 || (rate > 300000 && rate <= 900000) || rate > 3200000) return -EINVAL;
    sample_rate = rate;
    return 0;
}

int rtlsdr_read_async(void *device, void (*deliver)(uint8_t *, uint32_t, void *), void *context, uint32_t count,
                      uint32_t bytes) {
    streaming = 1;
    return stream(128, bytes ? bytes : TRANSFER_BYTES, deliver, context);
}

int rtlsdr_cancel_async(void *device) { return streaming = 0; }

#define IGNORED(name) int rtlsdr_##name() { return 0; }
IGNORED(close) IGNORED(reset_buffer) IGNORED(set_agc_mode) IGNORED(set_bias_tee) IGNORED(set_direct_sampling)
IGNORED(set_offset_tuning) IGNORED(set_testmode) IGNORED(set_tuner_bandwidth) IGNORED(set_tuner_if_gain)
IGNORED(set_xtal_freq)
