/* With HAVE_CONFIG_H and nothing here, libwebp uses neither intrinsics nor threads. */
