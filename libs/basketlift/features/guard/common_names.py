"""Given names and surnames that are common in many countries, and seldom mean anything else."""

_GIVEN = """
aaron abdul adam adrian ahmed aisha alan albert alejandro alex alexander alexandra ali alice alicia
amanda amelia amit amy ana andrea andreas andrew angela ann anna anne anthony antonio arjun arthur
ashley barbara ben benjamin betty bob brandon brenda brian bruce carl carlos carmen carol caroline
catherine charles chloe chris christina christine christopher claire claudia cynthia daniel dave
david deborah dennis diana diego donald donna dorothy douglas edward elena elizabeth emily emma eric
erik ethan eva fatima fernando francesco francisco frank gabriel gary george giovanni giulia gregory
hannah hans harry heather helen henry hiroshi ian isabel isabella ivan jack jacob james jan jane
janet jason javier jean jeffrey jennifer jeremy jessica joan joe john jonathan jorge jose joseph
joshua juan judith julia julie justin karen katarzyna kate katherine kathleen keith kelly kenneth
kevin kimberly klaus kyle larry lars laura lauren liam linda lisa lucas lucy luis marco margaret
maria marie mark marta martha mary matthew megan mehmet melissa mia michael michelle miguel mike
mohamed mohammed muhammad nancy natalia nathan nicholas nicole noah olga oliver olivia omar pablo
pamela patricia patrick paul pedro peter pierre piotr priya rachel rahul raj raymond rebecca richard
robert roberto ronald ruth ryan sam samantha samuel sandra sara sarah scott sean sergei sharon
shirley sofia sophia sophie stefan stephanie stephen steve steven susan teresa thomas timothy tom
tyler wei william yuki zachary zoe
"""
_FAMILY = """
adams allen alvarez anderson bailey baker becker bennett bernard campbell carter chen clark collins
cooper cruz davies davis diaz dubois edwards evans fernandez ferrari fischer flores garcia gomez
gonzalez gupta gutierrez harris hernandez hoffmann howard huang hughes ivanov jackson jansen johnson
jones khan kim kowalski kumar lee lewis li liu lopez martin martinez meyer miller mitchell moore
morales morgan morris mueller muller murphy müller nelson nguyen nowak ortiz parker patel perez
peterson phillips ramirez ramos reyes richardson rivera roberts robinson rodriguez rogers rossi ruiz
sanchez santos sato schmidt schneider schulz sharma silva singh smith stewart suzuki tanaka taylor
thompson torres turner wagner walker wang watson weber williams wilson wright wu yang yilmaz zhang
"""
COMMON_NAMES = frozenset(f"{_GIVEN} {_FAMILY}".split())
