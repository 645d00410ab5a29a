// The I2S driver of ESP-IDF 5, which Arduino-ESP32 3 has, with the order in which it must be called.
#pragma once
#include "i2s_dma.h"

#define I2S_GPIO_UNUSED GPIO_NUM_NC
#define I2S_CHANNEL_DEFAULT_CONFIG(i2s_num, i2s_role) {i2s_num, i2s_role, 6, 240}
#define I2S_STD_CLK_DEFAULT_CONFIG(rate) {rate}
#define I2S_STD_PHILIPS_SLOT_DEFAULT_CONFIG(bits, mode) {bits, mode}
typedef enum { I2S_NUM_0 } i2s_port_t;
typedef enum { I2S_ROLE_MASTER, I2S_ROLE_SLAVE } i2s_role_t;
typedef enum { I2S_DATA_BIT_WIDTH_16BIT = 16, I2S_DATA_BIT_WIDTH_32BIT = 32 } i2s_data_bit_width_t;
typedef enum { I2S_SLOT_MODE_MONO = 1, I2S_SLOT_MODE_STEREO } i2s_slot_mode_t;
typedef struct { i2s_port_t id; i2s_role_t role; uint32_t dma_desc_num, dma_frame_num; } i2s_chan_config_t;
typedef struct { void *dma_buf; size_t size; } i2s_event_data_t;
typedef struct i2s_channel_obj_t { enum { REGISTERED, READY, RUNNING } state; } *i2s_chan_handle_t;
typedef bool (*i2s_isr_callback_t)(i2s_chan_handle_t, i2s_event_data_t *, void *);
typedef struct { i2s_isr_callback_t on_recv, on_recv_q_ovf, on_sent, on_send_q_ovf; } i2s_event_callbacks_t;
typedef struct {
    struct { uint32_t sample_rate_hz; } clk_cfg;
    struct { i2s_data_bit_width_t data_bit_width; i2s_slot_mode_t slot_mode; } slot_cfg;
    struct {
        gpio_num_t mclk, bclk, ws, dout, din;
        struct { uint32_t mclk_inv : 1, bclk_inv : 1, ws_inv : 1; } invert_flags;
    } gpio_cfg;
} i2s_std_config_t;

inline esp_err_t i2s_new_channel(const i2s_chan_config_t *config, i2s_chan_handle_t *tx, i2s_chan_handle_t *rx)
{
    static i2s_channel_obj_t channel;
    if (dma().buffers) return ESP_ERR_INVALID_STATE;
    require(config->role == I2S_ROLE_MASTER && !tx, "the microphone gets no clock");
    *rx = &channel;
    dma().on_buffer = [](bool) {};
    return dma().size(config->dma_desc_num, config->dma_frame_num);
}

inline esp_err_t i2s_channel_init_std_mode(i2s_chan_handle_t channel, const i2s_std_config_t *config)
{
    require(config->slot_cfg.data_bit_width == 32 && config->slot_cfg.slot_mode == I2S_SLOT_MODE_STEREO, "not the microphone's slots");
    const auto &pins = config->gpio_cfg;
    channel->state = channel->READY, dma().rate = config->clk_cfg.sample_rate_hz;
    return dma().wire(pins.mclk, pins.bclk, pins.ws, pins.dout, pins.din);
}

inline esp_err_t i2s_channel_register_event_callback(i2s_chan_handle_t channel, const i2s_event_callbacks_t *callbacks, void *user)
{
    const i2s_isr_callback_t on_overflow = callbacks->on_recv_q_ovf;
    dma().on_buffer = [=](bool overflowed) { overflowed && on_overflow && on_overflow(channel, nullptr, user); };
    return channel->state == channel->RUNNING ? ESP_ERR_INVALID_STATE : ESP_OK;
}

inline esp_err_t i2s_channel_enable(i2s_chan_handle_t channel)
{
    if (channel->state != channel->READY) return ESP_ERR_INVALID_STATE;
    channel->state = channel->RUNNING, dma().running = true;
    return ESP_OK;
}

inline esp_err_t i2s_channel_read(i2s_chan_handle_t, void *to, size_t size, size_t *bytes, uint32_t milliseconds)
{
    return dma().read(to, size, bytes, milliseconds);
}
