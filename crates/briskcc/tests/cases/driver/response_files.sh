mkdir 'a folder'
echo '#define VALUE 7' > 'a folder/value.h'
printf '#include "value.h"\nVALUE TEXT\n' > x.c
printf '%s\r\n' '-I "a folder"' '@inner' > outer
echo "-E -P '-DTEXT=\"it\\'s\"'" > inner
same "7 \"it's\"" "$("$CC" @outer x.c | grep .)"
echo @loop > loop
refused nested "$CC" @loop
refused "@absent: No such file" "$CC" @absent
