//===- Broken.cpp - A library that cannot serve as a plugin ---------------===//

#ifdef INCOMPLETE
extern "C" void absentFunction();
extern "C" void mlirGetPassPluginInfo() { absentFunction(); }
#endif
