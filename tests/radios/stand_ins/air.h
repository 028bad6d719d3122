/* A receiver and one 2FSK transmitter, in real time, for the stand-in libraries.
 *
 * The transmitter keys up on every half second of Unix time. The environment sets the scene:
 *   AIR_CARRIER_HZ      where it is
 *   AIR_BURST_SECONDS   how long it stays on; 0.5 is for ever
 *   AIR_CRYSTAL_PPM     how fast the receiver's oscillator runs
 *   AIR_SAMPLING_SPEED  how fast its sample clock runs, to show days of drift in seconds
 *   AIR_UNPLUG_SECONDS  when its samples stop
 */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define REPORT(...) fprintf(stderr, "stand-in: " __VA_ARGS__)
#define TRANSFER_BYTES 262144

enum { TUNINGS = 256, BAUD = 10000, DEVIATION_HZ = 12000, GOOD_GAIN_DB = 50 };
static const double PLL_LOCK_SECONDS = 0.02;

static struct { double from, hertz; } tunings[TUNINGS];
static volatile unsigned tuning_count;
static volatile double sample_rate = 2048000, gain_db;
static volatile int streaming;

static double setting(const char *name, double otherwise) {
    const char *text = getenv(name);
    return text ? atof(text) : otherwise;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

static void tune(double hertz) {
    tunings[tuning_count % TUNINGS].from = now() + PLL_LOCK_SECONDS;
    tunings[tuning_count % TUNINGS].hertz = hertz * (1 + setting("AIR_CRYSTAL_PPM", 0) * 1e-6);
    __sync_fetch_and_add(&tuning_count, 1);
}

static double oscillator_at(double time) {
    unsigned index = tuning_count;
    while (index && tunings[(index - 1) % TUNINGS].from > time && tuning_count - index < TUNINGS) index--;
    return index ? tunings[(index - 1) % TUNINGS].hertz : 0;
}

static uint64_t random_bits(void) {
    static uint64_t state = 1;
    state ^= state << 13, state ^= state >> 7, state ^= state << 17;
    return state;
}

/* Near enough to Gaussian, with a standard deviation of 1. */
static double noise(void) {
    uint64_t bits = random_bits();
    double sum = (bits & 0xffff) + (bits >> 16 & 0xffff) + (bits >> 32 & 0xffff) + (bits >> 48);
    return (sum - 131070) / 37837;
}

static uint8_t digitise(double value, int zero) { return (int)floor(fmax(-128, fmin(127, value + 0.5))) + zero; }

/* Hands over each transfer once its last sample has been taken. `zero` is the byte for 0 V. */
static int stream(int zero, unsigned bytes, void (*deliver)(uint8_t *, uint32_t, void *), void *context) {
    double carrier = setting("AIR_CARRIER_HZ", 0), burst = setting("AIR_BURST_SECONDS", 0.04);
    double speed = setting("AIR_SAMPLING_SPEED", 1), start = now(), unplug = start + setting("AIR_UNPLUG_SECONDS", 1e9);
    double phase = 0, symbol_clock = 0, tone = 1;
    uint8_t *transfer = malloc(bytes);
    while (streaming && start < unplug) {
        double rate = sample_rate, period = 1 / (rate * speed), end = start + bytes / 2 * period;
        while (streaming && now() < end) usleep(1000);
        double level = fmin(1, pow(10, (gain_db - GOOD_GAIN_DB) / 20)), cycle = fmod(start, 0.5);
        for (unsigned n = 0; n < bytes / 2; n++, cycle += cycle + period < 0.5 ? period : period - 0.5) {
            double i = 4 * noise(), q = 4 * noise();
            double offset = cycle < burst ? carrier - oscillator_at(start + n * period) : rate;
            if (fabs(offset) < 0.45 * rate) {
                if ((symbol_clock += BAUD / rate) >= 1) symbol_clock -= 1, tone = random_bits() >> 40 & 1 ? 1 : -1;
                phase = fmod(phase + 2 * M_PI * (offset + tone * DEVIATION_HZ) / rate, 2 * M_PI);
                i += 10 * cos(phase), q += 10 * sin(phase);
            }
            transfer[2 * n] = digitise(level * i, zero), transfer[2 * n + 1] = digitise(level * q, zero);
        }
        if (streaming) deliver(transfer, bytes, context);
        start = end;
    }
    free(transfer);
    if (streaming) REPORT("unplugged at %.3f\n", now());
    return streaming ? -4 : 0;
}
