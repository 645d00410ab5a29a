// An ESP32's I2S input, by the driver of Arduino-ESP32 3 or by that of 2. It is the bus's master.
#ifndef NEUROGEN_I2S_HPP
#define NEUROGEN_I2S_HPP

#include <Arduino.h>
#include <driver/gpio.h>

#include "pins.hpp"

#if ESP_ARDUINO_VERSION_MAJOR >= 3
#include <driver/i2s_std.h>

#include <atomic>
#else
#include <driver/i2s.h>
#endif

namespace neurogen {

// A microphone's bits are at the top of its slot.
struct I2sFrame {
    int32_t slots[2];
};

class I2sPort {
public:
    bool open(uint32_t rate) { return install(rate) && gpio_pulldown_en(pin(data)) == ESP_OK; }

    // Returns how many frames it got before the time was up.
    size_t read(I2sFrame *frames, size_t count, uint32_t milliseconds)
    {
        size_t bytes = 0;
#if ESP_ARDUINO_VERSION_MAJOR >= 3
        i2s_channel_read(channel, frames, count * sizeof *frames, &bytes, milliseconds);
#else
        i2s_read(I2S_NUM_0, frames, count * sizeof *frames, &bytes, pdMS_TO_TICKS(milliseconds));
#endif
        return bytes / sizeof *frames;
    }

    // At least how many frames the DMA has overwritten unread, since the last call.
    uint32_t takeOverrun()
    {
#if ESP_ARDUINO_VERSION_MAJOR >= 3
        return overruns.exchange(0) * framesPerBuffer;
#else
        uint32_t overruns = 0;
        for (i2s_event_t event; xQueueReceive(events, &event, 0);) {
            overruns += event.type == I2S_EVENT_RX_Q_OVF;
        }
        return overruns * framesPerBuffer;
#endif
    }

private:
    enum { buffers = 32, framesPerBuffer = 128 };
    enum Line { bitClock, wordSelect, data };

    static gpio_num_t pin(Line line)
    {
        const int pins[] = {NEUROGEN_I2S_PINS};
        return (gpio_num_t)pins[line];
    }

#if ESP_ARDUINO_VERSION_MAJOR >= 3
    bool install(uint32_t rate)
    {
        i2s_chan_config_t dma = I2S_CHANNEL_DEFAULT_CONFIG(I2S_NUM_0, I2S_ROLE_MASTER);
        dma.dma_desc_num = buffers;
        dma.dma_frame_num = framesPerBuffer;
        const i2s_std_config_t bus = {
            I2S_STD_CLK_DEFAULT_CONFIG(rate),
            I2S_STD_PHILIPS_SLOT_DEFAULT_CONFIG(I2S_DATA_BIT_WIDTH_32BIT, I2S_SLOT_MODE_STEREO),
            {I2S_GPIO_UNUSED, pin(bitClock), pin(wordSelect), I2S_GPIO_UNUSED, pin(data), {}},
        };
        i2s_event_callbacks_t callbacks = {};
        callbacks.on_recv_q_ovf = countOverrun;
        return i2s_new_channel(&dma, nullptr, &channel) == ESP_OK && i2s_channel_init_std_mode(channel, &bus) == ESP_OK &&
            i2s_channel_register_event_callback(channel, &callbacks, this) == ESP_OK && i2s_channel_enable(channel) == ESP_OK;
    }

    static bool countOverrun(i2s_chan_handle_t, i2s_event_data_t *, void *port)
    {
        static_cast<I2sPort *>(port)->overruns++;
        return false;
    }

    i2s_chan_handle_t channel = nullptr;
    std::atomic<uint32_t> overruns{0};
#else
    bool install(uint32_t rate)
    {
        i2s_config_t bus = {};
        bus.mode = (i2s_mode_t)(I2S_MODE_MASTER | I2S_MODE_RX);
        bus.sample_rate = rate;
        bus.bits_per_sample = I2S_BITS_PER_SAMPLE_32BIT;
        bus.channel_format = I2S_CHANNEL_FMT_RIGHT_LEFT;
        bus.communication_format = I2S_COMM_FORMAT_STAND_I2S;
        bus.dma_buf_count = buffers;
        bus.dma_buf_len = framesPerBuffer;
        const i2s_pin_config_t pins = {I2S_PIN_NO_CHANGE, pin(bitClock), pin(wordSelect), I2S_PIN_NO_CHANGE, pin(data)};
        // Each full buffer is an event too, and those must leave room for the first overrun's.
        return i2s_driver_install(I2S_NUM_0, &bus, 4 * buffers, &events) == ESP_OK && i2s_set_pin(I2S_NUM_0, &pins) == ESP_OK;
    }

    QueueHandle_t events = nullptr;
#endif
};

}  // namespace neurogen

#endif
