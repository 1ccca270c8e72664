#include "../ms_tools_ext.h"
