/* These are in port.c. meter.c watches for two XORs that no compiler emits,
 * and learns where the stack is from the load. */
void receive(void *bytes, size_t count);
void reply(const void *bytes, size_t count);

#define PORT_MAIN __attribute__((used)) int main(void)
#define PORT_OPEN()
#define START() __asm__ volatile("l32i a8, a1, 0\n xor a8, a1, a1" : : : "a8", "memory")
#define STOP() __asm__ volatile("xor a8, a0, a0" : : : "a8", "memory")
