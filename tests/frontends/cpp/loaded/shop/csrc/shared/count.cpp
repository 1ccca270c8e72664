int32_t Count() { return COUNT; }
