australis_part(ops USES core EXCLUDE "/cuda/|/cpu[/_]")
include(cpu/Backend.cmake)
target_sources(australis_ops PRIVATE cuda/absent.cpp)
