import pytest
from helpers import json_lines, sscsr
from recorders import JANUARY_2, encoded, riff_chunk, write_wav

from sscsr import Hints, SscsrError, open_recording


def opened(folder, name, **hints):
    (folder / name).write_bytes(bytes(800))
    return open_recording(folder / name, Hints(**hints))


@pytest.mark.parametrize(
    ("name", "sample_rate", "center_freq"),
    [
        ("g001_433.92M_250k.cu8", 250e3, 433.92e6),
        ("g001_433.92m_250k.cu8", 250e3, 433.92e6),
        ("g002_40M_250k.cu8", 250e3, 40e6),
        ("10k_pullup_5m_g001_433.92M_250k.cu8", 250e3, 433.92e6),
        ("10k_pullup_868M_1000k.cu8", 1e6, 868e6),
        ("868M_1000k_with_10k_pullup.cu8", 1e6, 868e6),
        ("10k_pullup_250k.cu8", 250e3, None),
        ("bell_12_433M_250k.cu8", 250e3, 433e6),
        ("bell-1_433.92M_250k.cf32", 250e3, 433.92e6),
        ("bell_3_433MHz_250ksps.cu8", 250e3, 433e6),
        ("0_1Msps.sc16", 1e6, None),
        ("868M_copy_g001_433.92M_250k.cu8", 250e3, 433.92e6),
        ("7_1Msps.sc16", 1e6, None),
        ("wifi_20Msps.cs16", 20e6, None),
        ("wifi_2437MHz_20MHz_40Msps.cs16", 40e6, 2437e6),
        ("lora_125kHz_868.1MHz_1Msps.cf32", 1e6, 868.1e6),
        ("9.6k_fsk_1Msps.cs8", 1e6, None),
        ("tag 433,92 MHz 2.4e+06sps.cs8", 2.4e6, 433.92e6),
        ("ft8_20m_48k.cs16", 48e3, None),
        ("beacon_630m_12k.cs16", 12e3, None),
        ("gate_at_2.5m_250k.cu8", 250e3, None),
        ("RTL-SDR-20240101_120000-433_92MHz-1_5MSps-500KHz.complex16s", 1.5e6, 433.92e6),
        ("RTL-SDR-20240101405-433_92MHz-2_048MSps.complex16s", 2.048e6, 433.92e6),
        ("doorbell-433_92MHz-2_048MSps.complex16s", 2.048e6, 433.92e6),
        ("doorbell_2_433_92MHz_2_4MSps.complex", 2.4e6, 433.92e6),
        ("doorbell433_92MHz-250KSps.cs8", 250e3, 433.92e6),
        ("868_300MHz-1MSps-1MHz.complex32s", 1e6, 868.3e6),
        ("car-27_145MHz-1MSps.complex", 1e6, 27.145e6),
        ("HackRF-2_45GHz-20MSps-20MHz.complex16s", 20e6, 2.45e9),
        ("USRP-1_8MHz-2MSps-2MHz.complex", 2e6, 1.8e6),
        ("name-f4.339200e+08-s2.500000e+05-t20240102030405.cfile", 250e3, 433.92e6),
        ("10k-f1.626000e+09-s1.200000e+07.cfile", 12e6, 1626e6),
    ],
)
def test_what_names_say(tmp_path, name, sample_rate, center_freq):
    recording = opened(tmp_path, name)
    assert (recording.sample_rate, *recording.segments[0][2:4]) == (sample_rate, center_freq, None)


@pytest.mark.parametrize(
    ("name", "reading", "time"),
    [
        ("2024-01-02_03-04-05_250000SPS_137100000Hz.s16", "cs16 at 250 kS/s, centre 137.1 MHz", JANUARY_2),
        ("2024-01-02_03-04-05-250_250000SPS_137100000Hz.f32", "cf32 at 250 kS/s, centre 137.1 MHz", JANUARY_2 + 0.25),
        ("meteor_1024000SPS_137900000Hz.S8", "cs8 at 1.024 MS/s, centre 137.9 MHz", None),
        (f"gamutrf_gain40_{JANUARY_2}_10000000Hz_20480000sps.s16", "cs16 at 20.48 MS/s, centre 10 MHz", JANUARY_2),
        ("gamutrf_recording_gain40_1_915000000Hz_1024000sps.raw", "cf32 at 1.024 MS/s, centre 915 MHz", None),
        ("gqrx_20240102_030405_433920000_250000_fc.raw", "cf32 at 250 kS/s, centre 433.92 MHz", JANUARY_2),
    ],
)
def test_names_that_give_the_type_and_the_time(tmp_path, name, reading, time):
    recording = opened(tmp_path, name)
    assert (recording.reading, recording.segments[0].time) == (reading, time)


@pytest.mark.parametrize(
    ("name", "center_freq", "time"),
    [
        ("HDSDR_20240102_030405Z_7100kHz_RF.wav", 7.1e6, JANUARY_2),
        ("baseband_145000Hz_12-00-00_01-01-2024.wav", 145e3, None),
        ("HackRF_20240102_030405Z_433920kHz_IQ.wav", 433.92e6, None),
        ("20240102T030405Z_7020000_20m_dipole_iq.wav", 7.02e6, JANUARY_2),
        ("02-Jan-2024 030405.012 162.550MHz.wav", 162.55e6, None),
        ("lora_52.3k_62.5k_40m.wav", None, None),
    ],
)
def test_a_wav_file_has_its_own_rate_and_takes_the_rest_from_its_name(tmp_path, name, center_freq, time):
    recording = open_recording(write_wav(tmp_path / name, [riff_chunk(b"data", bytes(800))]))
    assert (recording.sample_rate, *recording.segments[0][2:4]) == (250e3, center_freq, time)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("ask2k4.cu8", "not known: pass --sample-rate"),
        ("lora_52.3k_62.5k.C16", "52.3 kS/s or 62.5 kS/s: pass --sample-rate"),
        ("lora_52.3k_62.5k.cs16", "52.3 kS/s or 62.5 kS/s: pass --sample-rate"),
        ("gate_2_4Msps.cu8", "2.4 MS/s or 4 MS/s: pass --sample-rate"),
        ("gate_0_5Msps.cu8", "500 kS/s or 5 MS/s: pass --sample-rate"),
        ("capture_3_1MSps.complex", "3.1 MS/s or 1 MS/s: pass --sample-rate"),
        ("g001_433.92M_250k_decimated_50k.cu8", "250 kS/s or 50 kS/s: pass --sample-rate"),
        ("g001_433.92M_250k_really_868M.cu8", "433.92 MHz or 868 MHz: pass --center-freq"),
        ("gate_2,048Msps.cu8", "pass --sample-rate"),
        ("2Msps_decimated_433.92M_250k.cu8", "2 MS/s or 250 kS/s: pass --sample-rate"),
        ("gate_433_92M_250k.cu8", "433.92 MHz or 92 MHz: pass --center-freq"),
        ("gate-433-92MHz-1Msps.cu8", "433.92 MHz or 92 MHz: pass --center-freq"),
        ("gate_2_433MHz-1MSps.complex", "2.433 MHz or 433 MHz: pass --center-freq"),
        ("433MHz_or_868MHz_250k.cu8", "433 MHz or 868 MHz: pass --center-freq"),
        ("FT8_20M_48k.cs16", "20M in its name could be a band"),
        ("lora_125kHz_1Msps.cf32", "125kHz in its name could be a bandwidth"),
        ("g001_433.92M_250k.s16", "real-valued samples: if it is IQ, pass --datatype cs16"),
        ("x_433920000Hz_250000sps.am.s16", "real-valued"),
        ("x_433920000Hz_250000sps.raw", "not known: pass --datatype"),
    ],
)
def test_an_ambiguous_name_is_asked_about_and_options_settle_it(tmp_path, name, message):
    with pytest.raises(SscsrError, match=message):
        opened(tmp_path, name)
    reading = opened(tmp_path, name, datatype="cs16", sample_rate=5e3, center_freq=0).reading
    assert reading == "cs16 at 5 kS/s, centre unknown, so frequencies are offsets"


def test_classify_shows_what_it_used(bursts, capture, tmp_path):
    encoded(bursts, "u1").tofile(tmp_path / "ft8_20m_1024k.cu8")
    result = sscsr("classify", tmp_path, "--json")
    assert f"{capture.name}: cf32 at 250 kS/s, centre 433.92 MHz\n" in result.stderr
    assert "1024k.cu8: cu8 at 1.024 MS/s, centre unknown, so frequencies are offsets\n" in result.stderr
    assert len({record["file"] for record in json_lines(result.stdout)}) == 2
