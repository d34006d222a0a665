find_package(OpenSSL REQUIRED COMPONENTS Crypto)
australis_part(weights USES core io LINKS OpenSSL::Crypto)
