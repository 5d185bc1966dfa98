// A test double of the core driver, which hands each inference to the test.

#include "ethosu_driver.h"

struct ethosu_driver the_driver;
int (*on_invoke)(const void *payload, int payload_size, uint64_t *addresses,
                 const size_t *sizes, int count);

static struct ethosu_driver *reserve(void) {
  return the_driver.is_reserved++ ? NULL : &the_driver;
}

#ifdef ETHOSU_MULTI_VARIANT
// The configuration register of the one NPU.
uint32_t the_config;

struct ethosu_driver *ethosu_reserve_driver(void) { return NULL; }

struct ethosu_driver *ethosu_reserve_driver_ex(uint32_t product,
                                               uint32_t log2_macs) {
  return product == the_config >> 28 && log2_macs == (the_config & 15)
             ? reserve()
             : NULL;
}

int ethosu_get_product_config_from_cop_data(const void *payload,
                                            int payload_size, uint32_t *product,
                                            uint32_t *log2_macs) {
  if (payload_size < 16)
    return -1;
  *product = ((const uint32_t *)payload)[2] >> 28;
  *log2_macs = ((const uint32_t *)payload)[2] & 15;
  return 0;
}
#else
struct ethosu_driver *ethosu_reserve_driver(void) { return reserve(); }
#endif

void ethosu_release_driver(struct ethosu_driver *driver) {
  driver->is_reserved = 0;
}

int ethosu_invoke_v3(struct ethosu_driver *driver, const void *payload,
                     int payload_size, uint64_t *addresses, const size_t *sizes,
                     int count, void *context) {
  (void)context;
  if (driver != &the_driver || !driver->is_reserved)
    return -1;
  return on_invoke(payload, payload_size, addresses, sizes, count);
}
