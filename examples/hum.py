"""Take mains hum out of a simulated pulse, and write the firmware to build/hum."""

from simulate import pulse_with_hum

import neurogen

log = pulse_with_hum()
model = neurogen.hum_canceller(50, sample_rate=1000, harmonics=3, name="hum")
cleaned = model.predict(log.adc)
before, after = ((signal - log.clean)[2000:].std() for signal in (log.adc, cleaned))
print(f"Hum in the simulated signal: {before:.0f} counts RMS before, and {after:.0f} after.")
model.generate("build/hum")
