# From the top of a clone, with crossmem's environment active: vhs demo/demo.tape
Output demo/demo.gif
Set Shell bash
Set Width 1240
Set Height 700
Set FontSize 16
Set FontFamily "DejaVu Sans Mono"
Set Padding 20
Set Framerate 12
Set TypingSpeed 35ms

Hide
Type "python -m demo --slides" Enter
Sleep 2s
Enter
Wait+Screen /reaches them/
Enter
Wait+Screen /legacy-provider/
Show
Sleep 8s
Enter
Sleep 9s
Enter
Sleep 6s
Enter
Sleep 4s
