// What register calls need beside the generated enumerations.
#pragma once
