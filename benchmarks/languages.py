"""How well the local embedding model picks an English description for a request in another language.

The descriptions and requests are model-written.
"""

from orchestrator.models.embeddings import Embedder
from orchestrator.models.relevance import Picker

LANGUAGES = ("English", "German", "Spanish")
CASES = {
    "Gives the weather forecast.": ("Will it rain tomorrow?", "Regnet es morgen?", "¿Lloverá mañana?"),
    "Converts currencies.": ("What is 5 pounds in yen?", "Was sind 5 Pfund in Yen?", "¿Cuánto son 5 libras en yenes?"),
    "Books a meeting room.": ("Reserve a space for us", "Reserviere uns einen Raum", "Resérvanos una sala"),
    "Tracks a parcel.": ("Where is my delivery?", "Wo bleibt meine Lieferung?", "¿Dónde está mi envío?"),
    "Draws a chart.": ("Plot the figures as bars", "Zeichne die Zahlen als Balken", "Dibuja las cifras como barras"),
    "Translates text.": ("Say this in French", "Sag das auf Französisch", "Di esto en francés"),
    "Looks up an invoice.": ("Find last month's bill", "Finde die letzte Rechnung", "Busca la última factura"),
    "Resets a password.": ("I cannot log in", "Ich kann mich nicht anmelden", "No puedo iniciar sesión"),
    "Lists staff holidays.": ("Who is on leave?", "Wer hat Urlaub?", "¿Quién está de vacaciones?"),
    "Checks stock levels.": ("Is the warehouse empty?", "Ist das Lager leer?", "¿Está vacío el almacén?"),
    "Finds a recipe.": ("How do I bake bread?", "Wie backe ich Brot?", "¿Cómo horneo pan?"),
    "Summarises a document.": ("Shorten this report", "Kürze diesen Bericht", "Acorta este informe"),
}

if __name__ == "__main__":
    picker, choices = Picker(Embedder(None, print)), {text: text for text in CASES}
    for column, language in enumerate(LANGUAGES):
        first, among = (
            sum(text in picker.pick("workers", requests[column], choices, count) for text, requests in CASES.items())
            for count in (1, 3)
        )
        print(f"{language}: nearest for {first} of {len(CASES)}, among the three nearest for {among}")
