// The I2S driver of ESP-IDF 4.4, which Arduino-ESP32 2 has. An event that finds its queue full is lost.
#pragma once
#include "i2s_dma.h"

#define I2S_PIN_NO_CHANGE (-1)
#define pdMS_TO_TICKS(milliseconds) (milliseconds)
typedef uint32_t TickType_t;
typedef enum { I2S_NUM_0 } i2s_port_t;
typedef enum { I2S_MODE_MASTER = 1, I2S_MODE_SLAVE = 2, I2S_MODE_TX = 4, I2S_MODE_RX = 8 } i2s_mode_t;
typedef enum { I2S_BITS_PER_SAMPLE_16BIT = 16, I2S_BITS_PER_SAMPLE_32BIT = 32 } i2s_bits_per_sample_t;
typedef enum { I2S_CHANNEL_FMT_RIGHT_LEFT } i2s_channel_fmt_t;
typedef enum { I2S_COMM_FORMAT_STAND_I2S = 1 } i2s_comm_format_t;
typedef enum { I2S_EVENT_RX_DONE = 2, I2S_EVENT_RX_Q_OVF = 4 } i2s_event_type_t;
typedef struct { i2s_event_type_t type; size_t size; } i2s_event_t;
typedef struct { int mck_io_num, bck_io_num, ws_io_num, data_out_num, data_in_num; } i2s_pin_config_t;
typedef std::deque<i2s_event_t> *QueueHandle_t;
typedef struct {
    i2s_mode_t mode;
    uint32_t sample_rate;
    i2s_bits_per_sample_t bits_per_sample;
    i2s_channel_fmt_t channel_format;
    i2s_comm_format_t communication_format;
    int intr_alloc_flags, dma_buf_count, dma_buf_len;
} i2s_config_t;

inline esp_err_t i2s_driver_install(i2s_port_t, const i2s_config_t *config, int queue_size, void *queue)
{
    static std::deque<i2s_event_t> events;
    if (dma().running) return ESP_ERR_INVALID_STATE;
    require(config->mode == (I2S_MODE_MASTER | I2S_MODE_RX) && config->bits_per_sample == 32, "the microphone gets no clock that suits it");
    *(QueueHandle_t *)queue = &events;
    dma().on_buffer = [queue_size](bool overflowed) {
        if (overflowed) events.push_back({I2S_EVENT_RX_Q_OVF, 0});
        events.push_back({I2S_EVENT_RX_DONE, 0});
        while ((int)events.size() > queue_size) events.pop_back();
    };
    dma().rate = config->sample_rate, dma().running = true;
    return dma().size(config->dma_buf_count, config->dma_buf_len);
}

inline esp_err_t i2s_set_pin(i2s_port_t, const i2s_pin_config_t *pins)
{
    return dma().wire(pins->mck_io_num, pins->bck_io_num, pins->ws_io_num, pins->data_out_num, pins->data_in_num);
}

inline esp_err_t i2s_read(i2s_port_t, void *to, size_t size, size_t *bytes, TickType_t ticks) { return dma().read(to, size, bytes, ticks); }

inline int xQueueReceive(QueueHandle_t events, void *event, TickType_t)
{
    dma().catch_up();
    if (events->empty()) return 0;
    *(i2s_event_t *)event = events->front();
    events->pop_front();
    return 1;
}
