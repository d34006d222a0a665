australis_part(ops USES core EXCLUDE "/cuda/|/cpu[/_]")
include(cpu/Backend.cmake)
include(cuda/Backend.cmake)
