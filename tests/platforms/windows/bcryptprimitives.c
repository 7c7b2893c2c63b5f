/* The one function of this DLL that Rust's standard library needs. Wine 8 does not have it. */

#include <windows.h>

#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE bytes, SIZE_T length) {
    return length <= MAXDWORD && RtlGenRandom(bytes, (ULONG)length);
}
