australis_part(ops USES core EXCLUDE "/cuda/")
target_sources(australis_ops PRIVATE cuda/absent.cpp)
