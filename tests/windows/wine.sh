# Source this from the top of the tree. It makes a Wine prefix of the tests' own, and puts the
# stand-in DLLs in its system folder, which is the only place where Berth looks.
export WINEPREFIX=$PWD/build/windows/prefix WINEDEBUG=-all LC_ALL=C.UTF-8
export WINEDLLOVERRIDES='mscoree,mshtml,winedbg.exe,winemenubuilder.exe='
export STAND_IN_SCRIPT=$WINEPREFIX/no-devices
unset DISPLAY

mkdir -p "$WINEPREFIX"
wineserver --persistent=600 >/dev/null 2>&1 </dev/null || true # it may be running
if [ ! -e "$STAND_IN_SCRIPT" ]; then
    # Wine has DLLs of these names, and every program but the probe keeps them.
    for name in dxgi dxcore gdi32 pdh opencl vulkan-1; do
        wine reg add 'HKCU\Software\Wine\AppDefaults\berth-probe.exe\DllOverrides' /f /v $name /d n
        wine reg add 'HKCU\Software\Wine\DllOverrides' /f /v $name /d b
    done >/dev/null 2>&1 </dev/null
    touch "$STAND_IN_SCRIPT"
fi
# Wine's services start with the first program, and would hold its output open.
wine cmd /c exit >/dev/null 2>&1 </dev/null
cp --remove-destination build/windows/gcc/tests/stand-ins/*.dll "$WINEPREFIX/drive_c/windows/system32"
