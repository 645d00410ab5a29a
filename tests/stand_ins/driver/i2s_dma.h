// What both of ESP-IDF's I2S drivers do: DMA fills buffers in turn, and when all but one are waiting,
// the oldest is dropped. The microphone plays the int16s of microphone.raw, in the slot $SLOT, and then
// silence. The other slot floats unless it is pulled down.
#pragma once
#include <deque>
#include <functional>
#include <vector>

#include "gpio.h"

struct Dma {
    uint32_t rate = 0, buffers = 0, frames = 0;
    int data_pin = -1;
    bool running = false;
    std::function<void(bool overflowed)> on_buffer;

    esp_err_t size(uint32_t count, uint32_t length)
    {
        buffers = count, frames = length;
        return count >= 2 && count <= 128 && length >= 8 && 8 * length <= 4092 ? ESP_OK : ESP_ERR_INVALID_ARG;
    }

    esp_err_t wire(int master_clock, int bit_clock, int word_select, int out, int in)
    {
        data_pin = in;
        return master_clock < 0 && out < 0 && is_gpio(bit_clock) && is_gpio(word_select) && is_gpio(in) ? ESP_OK : ESP_ERR_INVALID_ARG;
    }

    void catch_up()
    {
        while (running && next_done() <= clock_micros()) {
            const bool overflowed = waiting.size() == buffers - 1;
            if (overflowed) waiting.pop_front();
            waiting.push_back(record());
            on_buffer(overflowed);
        }
    }

    esp_err_t read(void *to, size_t size, size_t *bytes, uint32_t milliseconds)
    {
        for (*bytes = 0; *bytes < size; *bytes += 4, current.pop_front()) {
            if (!running) return ESP_ERR_INVALID_STATE;
            if (current.empty()) {
                catch_up();
                if (waiting.empty() && next_done() <= clock_micros() + 1000ull * milliseconds) clock_micros() = next_done();
                catch_up();
                if (waiting.empty()) return ESP_ERR_TIMEOUT;
                current = waiting.front();
                waiting.pop_front();
            }
            memcpy((char *)to + *bytes, &current.front(), 4);
        }
        return ESP_OK;
    }

private:
    uint64_t next_done() const { return (filled + 1) * frames * 1000000 / rate; }

    std::deque<int32_t> record()
    {
        static FILE *sound = fopen("microphone.raw", "rb");
        const int slot = atoi(getenv("SLOT") ? getenv("SLOT") : "0");
        std::deque<int32_t> words(2 * frames, pulled_down() == data_pin ? 0 : -65536);
        for (uint32_t i = 0; i < frames; i++) {
            int16_t sample;
            words[2 * i + slot] = fread(&sample, 2, 1, sound) ? sample * 65536 + 0x5500 : 0;
        }
        filled++;
        return words;
    }

    uint64_t filled = 0;
    std::deque<std::deque<int32_t>> waiting;
    std::deque<int32_t> current;
};

inline Dma &dma() { static Dma it; return it; }
