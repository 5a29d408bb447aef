#pragma once

#define ROWLOCK_VERSION "0.1.0"
