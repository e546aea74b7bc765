// What every program has. As one source, it reads the headers and instantiates their templates once.
#include "framework.cpp"
#include "records.cpp"
#include "server.cpp"
