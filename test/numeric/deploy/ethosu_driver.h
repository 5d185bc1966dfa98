// What the generated C uses of the Ethos-U core driver.

#ifndef ARMEDGE_TEST_ETHOSU_DRIVER_H
#define ARMEDGE_TEST_ETHOSU_DRIVER_H

#include <stddef.h>
#include <stdint.h>

struct ethosu_driver {
  int is_reserved;
  uint64_t fast_memory;
  size_t fast_memory_size;
};

struct ethosu_driver *ethosu_reserve_driver(void);
#ifdef ETHOSU_MULTI_VARIANT
struct ethosu_driver *ethosu_reserve_driver_ex(uint32_t product,
                                               uint32_t log2_macs);
int ethosu_get_product_config_from_cop_data(const void *payload,
                                            int payload_size, uint32_t *product,
                                            uint32_t *log2_macs);
#endif
void ethosu_release_driver(struct ethosu_driver *driver);
int ethosu_invoke_v3(struct ethosu_driver *driver, const void *payload,
                     int payload_size, uint64_t *addresses, const size_t *sizes,
                     int count, void *context);

#endif
